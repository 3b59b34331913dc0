"""Truncation toward several centres (Mokady et al. 2022).

Pulling every latent toward the one mean gives a blend of all the modes, which is itself a hallucination.
So the samples are clustered, and each latent is pulled toward the mean latent of its own cluster.
"""

import torch
from torch import Tensor

CLUSTERS = 16
POOL = 1000
ROUNDS = 10


def cluster_latents(latents: Tensor, samples: Tensor) -> Tensor:
    """For each latent, the mean latent of its sample's cluster. Only the first `POOL` shape the clusters."""
    samples = samples.flatten(1).nan_to_num()
    pool = samples[:POOL]
    centres = pool[:CLUSTERS]
    for _ in range(ROUNDS):  # k-means on torch's threads, since NumPy's would compete with the run's
        members = torch.nn.functional.one_hot(torch.cdist(pool, centres).argmin(1), len(centres)).T.to(pool)
        shares = members[members.any(1)]
        shares /= shares.sum(1, keepdim=True)
        centres = shares @ pool
    return (shares @ latents[:POOL])[torch.cdist(samples, centres).argmin(1)]
