# `report` reads `header`, but does not say so. It has more to do first, so it mostly gets away with it.
all: header report
	@echo ok

header:
	@echo title > $@

report: numbers
	@cat header numbers > $@

numbers:
	@seq 100 > $@
