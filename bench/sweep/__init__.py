"""Every family of tensor ops at three sizes, beside LibTorch."""
