"""Result objects as text and tables for people."""
