"""The corner plot, and the page, panels and labels that other figures of a summary share with it."""
