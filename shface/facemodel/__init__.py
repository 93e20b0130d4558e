"""The head model, and finding and fitting it: from a scan to a fitted face."""
