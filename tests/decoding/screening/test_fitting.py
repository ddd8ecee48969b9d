import torch

from nmt_cli.decoding.screening.fitting import fit_screen


def test_the_screen_keeps_the_directions_in_which_the_states_vary():
    """The matrix has full rank, so its own SVD would not do."""
    torch.manual_seed(0)
    matrix, bias, basis = torch.randn(2500, 32), torch.randn(2500), torch.randn(6, 32)
    states = torch.randn(600, 6) @ basis + 5
    screen = fit_screen(states[:500], torch.ones(2500), matrix, bias, rank=8)
    reduced = states[500:] @ screen.down.T + screen.down_bias
    found = reduced @ (screen.up * screen.up_scales[:, None]).T + screen.up_bias
    wanted = states[500:] @ matrix.T + bias
    # The bias also holds a little for the variance that the sample may have hidden.
    assert (found - wanted).std(0).mean() < 0.03 * wanted.std(0).mean()
    assert (found - wanted).mean().abs() < 0.15 * wanted.std(0).mean()
