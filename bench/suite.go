package main

func suiteBenchmarks() []benchmark { return nil }
