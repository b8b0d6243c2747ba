from chaos import run_chaos


def test_a_three_node_cluster_loses_nothing_through_a_dozen_faults(tmp_path):
    counts = run_chaos(tmp_path, faults=12, seed=9, replicas=1, shards=2, nats_nodes=3)
    assert counts["faults"] == 12
    assert (
        min(counts[kind] for kind in ("adds", "removes", "queries answered", "kill nats", "kill indexer")) > 0
    )
