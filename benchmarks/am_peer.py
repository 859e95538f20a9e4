"""RL4CO's side of benchmarks/am_speed.py. It runs in RL4CO's environment, without routebench.

It reads one request a line from stdin, and answers each with seconds and a mean cost.
"""

import copy
import json
import sys
import time

import torch
from rl4co.envs import CVRPEnv, TSPEnv
from rl4co.models import AttentionModelPolicy
from tensordict import TensorDict

THEIR_NAMES = {
    "encoder.customer.": "encoder.init_embedding.init_embed.",
    "encoder.depot.": "encoder.init_embedding.init_embed_depot.",
    "encoder.layers.": "encoder.net.layers.",
    "attention_in": "0.module.Wqkv",
    "attention_out": "0.module.out_proj",
    "attention_norm": "1.normalizer",
    "expand": "2.module.lins.0",
    "contract": "2.module.lins.1",
    "feed_forward_norm": "3.normalizer",
    "placeholder": "decoder.context_embedding.W_placeholder",
    "step_query": "decoder.context_embedding.project_context",
    "glimpse_out": "decoder.pointer.project_out",
    "node_keys": "decoder.project_node_embeddings",
    "graph_query": "decoder.project_fixed_context",
}


def policy_with(weights, name):
    """The same network. RL4CO's attention has biases too, which are set to zero."""
    policy = AttentionModelPolicy(env_name=name)
    tensors = {key: torch.zeros_like(value) for key, value in policy.state_dict().items()}
    for key, value in weights.items():
        for ours, theirs in THEIR_NAMES.items():
            key = key.replace(ours, theirs)
        tensors[key] = value
    policy.load_state_dict(tensors)
    return policy.eval()


@torch.inference_mode()
def infer(file, batch_size, samples):
    saved = torch.load(file, weights_only=True)
    data = TensorDict(saved["data"], batch_size=[len(saved["data"]["locs"])])
    kind = CVRPEnv if "demand" in saved["data"] else TSPEnv
    env = kind(generator_params={"num_loc": data["locs"].shape[1]}, check_solution=False)
    policy = policy_with(saved["weights"], env.name)
    options = {"decode_type": "greedy"}
    if samples:
        options = {"decode_type": "sampling", "num_samples": samples, "multisample": True}
        options["select_best"] = True
    start = time.perf_counter()
    rewards = [policy(env.reset(part), env, **options)["reward"] for part in data.split(batch_size)]
    return (time.perf_counter() - start) / len(data), -torch.cat(rewards).mean().item()


def train(batch_size, steps, bfloat16):
    """REINFORCE steps with a greedy rollout, without the Lightning trainer around them."""
    env = TSPEnv(generator_params={"num_loc": 20}, check_solution=False)
    policy = AttentionModelPolicy(env_name="tsp")
    frozen, optimiser = copy.deepcopy(policy).eval(), torch.optim.Adam(policy.parameters(), 1e-4)
    for step in range(steps + 1):
        if step == 1:
            start = time.perf_counter()
        batch = env.reset(batch_size=[batch_size])
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            with torch.no_grad():
                baseline = frozen(batch.clone(), env, decode_type="greedy")["reward"]
            sampled = policy(batch, env, decode_type="sampling")
        optimiser.zero_grad()
        ((baseline - sampled["reward"]) * sampled["log_likelihood"]).mean().backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
        optimiser.step()
    return (time.perf_counter() - start) / steps, None


torch.set_num_threads(1)
torch.set_flush_denormal(True)
for line in sys.stdin:
    job, *arguments = json.loads(line)
    print(json.dumps({"infer": infer, "train": train}[job](*arguments)), flush=True)
