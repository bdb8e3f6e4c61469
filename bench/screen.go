package main

func screenBenchmarks() []benchmark { return nil }
