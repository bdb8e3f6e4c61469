package main

func lspBenchmarks() []benchmark { return nil }
