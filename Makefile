SHELL := bash
RUN := source scripts/env.sh &&

.PHONY: demo test lint setup setup-dev clean

# Options for the demo: make demo ARGS="my_bag --out out/mine.mp4"
demo: setup
	$(RUN) attr-perception demo $(or $(ARGS),--overwrite)

test: setup-dev
	$(RUN) python -m pytest $(ARGS)

lint: setup-dev
	$(RUN) ruff check && ruff format --check && mypy && lint-imports --no-logo

setup:
	@scripts/setup.sh

setup-dev:
	@scripts/setup.sh dev

clean:
	rm -rf .venv
