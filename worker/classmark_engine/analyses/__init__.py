"""Analyses of a project's documents: terms, words, topics, maps, trees and comparisons of methods."""
