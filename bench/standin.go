package main

func standInBenchmarks() []benchmark { return nil }
