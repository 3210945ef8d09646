"""What the routes that take samples share. It all runs on the event loop, thousands of times a second."""
