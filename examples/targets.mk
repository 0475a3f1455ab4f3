# PORT=8000  is where `play` listens. DATA=folder  keeps the game. MARKET=none  leaves the prices to the host.

.PHONY: play lint-game test-game bench-game

GAME := examples/paper_game
# As in the Makefile, an environment that BIN names is the caller's to keep.
GAME_SETUP := $(if $(filter file,$(origin BIN)),@$(GAME)/local/setup.sh,@true)

play: ## Run the trading game, on a private PostgreSQL, until Ctrl-C
	$(GAME_SETUP) play
	@exec $(PYTHON) -m examples.paper_game.local $(if $(PORT),--port "$(PORT)") $(if $(DATA),--data "$(DATA)") \
	    $(if $(MARKET),--market "$(MARKET)")

lint-game: ## mypy on the game, which needs Django's stubs
	$(GAME_SETUP) test
	GAME_URL=http://localhost GAME_SECRET_KEY=none GAME_DSN=dbname=none GAME_HOST_DSN=dbname=none \
	    $(PYTHON) -m mypy --config-file $(GAME)/mypy.ini

test-game: ## The game, through Django's test client and in Chromium
	$(GAME_SETUP) test
	$(PYTEST) $(or $(ONLY),tests/game)

bench-game: ## Measure the game with 200 players. ARGS="--players 20 --seconds 10" is a trial
	$(GAME_SETUP) play
	$(PYTHON) -m bench.game $(ARGS)
