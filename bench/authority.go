package main

func authorityBenchmarks() []benchmark { return nil }
