# Sixteen jobs that share two prerequisites, and a last one that needs them all.
PARTS := $(addprefix part,1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)

all: $(PARTS)
	@cksum log

part%: numbers words
	@sort numbers words | cksum > $@
	@echo $@ | tee -a log

numbers:
	seq 5000 > $@

words:
	seq -f word%g 5000 > $@
