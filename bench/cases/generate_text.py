"""Completes prompts with transformers, one at a time. The fixed form makes them one batch."""

import torch
from stopwatch import FIXED, steady_state
from transformers import LlamaConfig, LlamaForCausalLM

torch.manual_seed(0)
config = LlamaConfig(
    vocab_size=4096,
    hidden_size=256,
    intermediate_size=1024,
    num_hidden_layers=2,
    num_attention_heads=4,
    pad_token_id=0,
)
model = LlamaForCausalLM(config).to("cuda").eval()
prompts = torch.randint(3, config.vocab_size, (12, 16)).to("cuda")


def complete(batch: torch.Tensor, tokens: int) -> torch.Tensor:
    output = model.generate(
        batch,
        attention_mask=torch.ones_like(batch),
        min_new_tokens=tokens,
        max_new_tokens=tokens,
        do_sample=False,
    )
    return output[:, -tokens:].cpu()


batches = [prompts] if FIXED else prompts.split(1)
complete(batches[0], 2)
with steady_state():
    completions = [completion for batch in batches for completion in complete(batch, 16)]
print(len(completions), "completions")
