from earwitness.report.table import Table

TABLE = Table("Runs", ["name", "EER"], [["a_b|c", "5%"], ["d", "12.5%"]], ["A note."])


def test_text_is_aligned():
    assert TABLE.text().splitlines() == [
        "Runs",
        "name     EER",
        "-----  -----",
        "a_b|c     5%",
        "d      12.5%",
        "A note.",
    ]


def test_markdown_and_latex_escape_their_own_characters():
    assert "| --- | ---: |\n| a_b\\|c | 5% |" in TABLE.markdown()
    assert r"a\_b|c & 5\% \\" in TABLE.latex()
    assert r"\begin{tabular}{lr}" in TABLE.latex()
