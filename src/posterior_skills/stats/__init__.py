"""Statistics on plain arrays, shared by every capability."""
