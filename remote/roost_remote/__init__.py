"""Links to the daemons on SSH hosts. Not a public interface."""
