"""A posterior as a summary, a row of a catalogue and a corner plot, for any skill that shows one."""
