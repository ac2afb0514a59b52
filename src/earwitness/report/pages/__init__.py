"""HTML from result objects. A report is one file, and ``serve`` shows the same parts."""
