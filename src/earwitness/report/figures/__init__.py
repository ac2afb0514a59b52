"""The geometry of each figure, which ``templates/figures.html`` draws as SVG.

Places are percentages of a figure's width or height, from its top left. So a figure fills any
screen or sheet while its lettering keeps its size, and drawing it costs next to nothing.
"""
