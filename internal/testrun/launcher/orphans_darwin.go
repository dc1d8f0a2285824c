package main

// macOS gives orphans to launchd alone, so only servers that a shim started end with their suite.

func adoptOrphans() {}

func killServers() {}
