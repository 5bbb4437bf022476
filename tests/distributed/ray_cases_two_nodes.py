"""On a local cluster that is running before the table is made."""

from collections import Counter

import pytest
import ray
from embedding_helpers import contents, train
from ray.cluster_utils import Cluster
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from tfops import errors
from tfops.distributed import ShardedTable
from tfops.distributed._local_ray import confined
from tfops.lookup import EmbeddingTable
from tfops.optimizers import Adagrad


@pytest.fixture
def second_node():
    with confined() as options:
        options.update(num_cpus=1, object_store_memory=100 * 2**20)
        cluster = Cluster(initialize_head=True, head_node_args=options)
        try:
            node = cluster.add_node(**options)
            ray.init(cluster.address)
            # A node spreads work only over the nodes that it has heard of.
            pinned = NodeAffinitySchedulingStrategy(node.node_id, soft=False)
            ray.get(ray.remote(scheduling_strategy=pinned)(lambda: None).remote())
            yield cluster, node
        finally:
            ray.shutdown()
            cluster.shutdown()


def nodes_of(table):
    def node_id(_):
        return ray.get_runtime_context().get_node_id()

    return ray.get([handle.__ray_call__.remote(node_id) for handle in table._actors._handles])


def test_shards_spread_evenly_and_leave_every_cpu_free(second_node):
    for options in ({}, {"num_cpus": 0}, {}, {}):  # By chance, all are even one time in fifty.
        with ShardedTable(EmbeddingTable("int64", 1), 4, actor_options=options) as table:
            assert list(Counter(nodes_of(table)).values()) == [2, 2]
            assert ray.get(ray.remote(num_cpus=1)(lambda: 7).remote(), timeout=60) == 7


def test_shards_spread_over_nodes_and_outlive_the_loss_of_one(second_node, tmp_path):
    cluster, node = second_node
    local = EmbeddingTable("int64", 4, optimizer=Adagrad(0.1))
    table = ShardedTable(local, 4)
    places = nodes_of(table)
    assert list(Counter(places).values()) == [2, 2]
    assert train(table, 5) == train(local, 5)
    table.save(tmp_path)

    cluster.remove_node(node)
    with pytest.raises(errors.UnavailableError, match=f"shard {places.index(node.node_id)} of 4"):
        table.size()
    table.restore()
    assert train(table, 5, first=5) == train(local, 5, first=5)
    assert contents(table) == contents(local)

    ray.shutdown()
    with pytest.raises(errors.UnavailableError, match="Ray was shut down"):
        table.size()
