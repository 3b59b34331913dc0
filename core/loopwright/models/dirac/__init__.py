"""The Dirac GAN (Mescheder et al. 2018): the smallest game that shows why GANs oscillate."""
