"""The panel's icons. They are drawn in `currentColor`, which follows the theme."""
