"""Between what users hold and the float `(N, C, H, W)` in [0, 1] that is used inside."""
