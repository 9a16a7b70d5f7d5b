# Fit FFTrees on each split of one table: Rscript fftrees_peer.R TABLE FOLDS RESULTS
# TABLE has the outcome in `y`. FOLDS has a column for each split, which is TRUE for its test rows.
Sys.setenv(TZ = "UTC")  # or R asks the system for its zone
suppressMessages(library(FFTrees))
paths <- commandArgs(trailingOnly = TRUE)
table <- read.csv(paths[1], colClasses = c(y = "logical"))
quiet <- list(ini = TRUE, fin = TRUE, mis = TRUE, set = TRUE)

one_split <- function(is_test) {
  used <- system.time(trees <- FFTrees(y ~ ., table[!is_test, ], goal = "bacc", do.comp = FALSE, quiet = quiet))
  tested <- FFTrees:::fftrees_apply(trees, mydata = "test", newdata = table[is_test, ])$trees$stats$test[1, ]
  data.frame(J = tested$sens + tested$spec - 1, tests = tested$mcu, seconds = used[["user.self"]] + used[["sys.self"]])
}
write.csv(do.call(rbind, lapply(read.csv(paths[2], colClasses = "logical"), one_split)), paths[3], row.names = FALSE)
