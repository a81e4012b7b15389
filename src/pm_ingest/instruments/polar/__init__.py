"""Micro-polarizer cameras, such as the LUCID PHX050S-P."""
