// Ties each player's tracks to its sound. The listeners sit on the document, so that they also
// serve players that arrive later.
{
  const partsOf = (element) => {
    const player = element.closest(".player");
    const duration = Number(player.querySelector(".tracks").dataset.duration);
    return { audio: player.querySelector("audio"), slider: player.querySelector(".seek"), duration };
  };

  const follow = (element) => {
    const { audio, slider, duration } = partsOf(element);
    slider.style.setProperty("--at", `${(100 * audio.currentTime) / duration}%`);
    slider.setAttribute("aria-valuenow", audio.currentTime.toFixed(1));
  };

  const seek = (slider, seconds) => {
    const { audio, duration } = partsOf(slider);
    audio.currentTime = Math.min(Math.max(seconds, 0), duration);
    follow(slider);
  };

  document.addEventListener("click", ({ target, clientX }) => {
    if (!target.matches(".seek")) return;
    const { left, width } = target.getBoundingClientRect();
    seek(target, (partsOf(target).duration * (clientX - left)) / width);
  });

  document.addEventListener("keydown", (event) => {
    if (!event.target.matches(".seek") || event.altKey || event.ctrlKey || event.metaKey) return;
    const { audio, duration } = partsOf(event.target);
    const [now, step] = [audio.currentTime, Math.max(0.5, duration / 100)];
    const place = { ArrowLeft: now - step, ArrowRight: now + step, Home: 0, End: duration }[event.key];
    if (place !== undefined) seek(event.target, place);
    else if (event.key !== " " && event.key !== "Enter") return;
    else if (audio.paused) audio.play();
    else audio.pause();
    event.preventDefault();
  });

  const animate = ({ target }) => {
    follow(target);
    if (!target.paused) requestAnimationFrame(() => animate({ target }));
  };
  document.addEventListener("play", animate, true);
  document.addEventListener("seeked", ({ target }) => follow(target), true);
}
