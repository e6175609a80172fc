"""The private code of Ray that keeps a local cluster on this machine. No cluster is started."""

import inspect
import os
from unittest.mock import Mock

from unwritten_models.cluster import private_ray


def test_the_patched_names_exist_and_ray_still_goes_by_them():
    # Patching raises if a name is gone. One that is there but no longer used would be worse.
    with private_ray():
        from ray._private import node, ray_constants, services

        assert os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR] == "0"
        assert ray_constants.ENABLE_RAY_CLUSTER is False
        assert isinstance(node.Node.start_api_server, Mock)
    assert "ray_constants.ENABLE_RAY_CLUSTER" in inspect.getsource(services.get_node_ip_address)
    assert "self.start_api_server(" in inspect.getsource(node.Node.start_head_processes)
    assert inspect.getsource(node).count("services.start_api_server(") == 1
