"""The trace processor, embedded or native. Only opening a trace imports the heavy libraries."""
