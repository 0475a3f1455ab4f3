from earmark.tools.demo import act_3_game


def test_the_demos_game_ends_as_its_prices_imply(earmark, capsys):
    earmark.configure("allow_set_clock", "on")
    act_3_game.play(earmark)

    assert [(row.account_id, row.equity) for row in earmark.leaderboard()] == [
        ("ben", 100_000 + 2_000 * (48 - 44)),
        ("ada", 100_000 + 300 * (110 - 100) + 300 * (104 - 100)),
        ("cy", 100_000),
    ]
    assert "The leaderboard agrees with the ledger." in capsys.readouterr().out
