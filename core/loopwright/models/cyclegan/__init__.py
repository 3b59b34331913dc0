"""Translation between two sets of images, without pairs (Zhu et al. 2017)."""
