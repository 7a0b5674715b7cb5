"""Whole-number arithmetic in JAX, with the same result on every run."""

import jax
import jax.numpy as jnp


@jax.jit
def advance(values: jax.Array, step: int) -> jax.Array:
    return (jnp.roll(values, 1) * 31 + step) % 8191


values = jnp.arange(1 << 16, device=jax.devices("gpu")[0])
for step in range(200):
    values = advance(values, step)
print(int(values.sum()))
