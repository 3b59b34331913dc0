"""Train the examples `gan-mnist` and `gan-ring`, and print their figures: python benchmarks/gan.py"""

from timed_run import cold_caches, timed_run

if __name__ == "__main__":
    with cold_caches() as home:
        for example in ("gan-mnist", "gan-ring"):
            _, run = timed_run(example, {}, home / example)
            print(f"  real data's hallucination: {run.info.hallucination_floor:.1%}")
            for name in ("hallucination", "creativity", "coverage"):
                print(f"  {name}: {run.latest(name):.3f}")
