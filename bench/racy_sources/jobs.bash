# Background jobs that write to one terminal and one file, with a pipeline that fills its pipe.
for job in 1 2 3 4 5 6 7 8; do
  (
    for round in 1 2 3; do
      echo "job $job, round $round: $(seq $((job * 4000)) | tail -n 1)" | tee -a log
    done
  ) &
done
wait
