package main

func runBenchmarks() []benchmark { return nil }
