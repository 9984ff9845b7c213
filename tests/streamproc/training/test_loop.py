import pytest

pytestmark = pytest.mark.training


def test_a_resumed_run_ends_with_the_weights_of_an_uninterrupted_one(tmp_path, monkeypatch):
    import torch

    from streamproc.training import loop
    from streamproc.training.tensors import draw_normal

    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_S", 0)
    executed_steps = []

    def train_network(name, interrupted_step=None):
        def compute_losses(step):
            if step == interrupted_step:
                raise KeyboardInterrupt
            executed_steps.append(step)
            return {"square": network(draw_normal(1, 2, 3, 4, 4)).square().mean()}

        torch.manual_seed(0)
        network = torch.nn.Sequential(torch.nn.Conv2d(3, 1, 3), torch.nn.BatchNorm2d(1), torch.nn.Dropout())
        stage = loop.Stage(tmp_path / name, step_count=10)
        loop.fit_network(network, compute_losses, lambda _: 0.1, stage, freeze_batch_norm=True)
        return network.state_dict()

    with pytest.raises(KeyboardInterrupt):
        train_network("resumed", interrupted_step=6)
    resumed = train_network("resumed")
    assert executed_steps == list(range(10))
    torch.testing.assert_close(resumed, train_network("uninterrupted"), rtol=0, atol=0)
