"""Nakai, Miyamoto and Utsumi's augmentation, and the methods that they compare it with."""
