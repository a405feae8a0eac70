"""Web Push to the paired devices, and the worker that makes the page an installable app."""
