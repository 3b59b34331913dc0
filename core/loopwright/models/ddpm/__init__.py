"""The denoising diffusion probabilistic model (Ho et al. 2020)."""
