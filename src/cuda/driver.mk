if HAVE_CUDA_HEADERS
noinst_LTLIBRARIES += libdriver.la
libdriver_la_SOURCES = src/cuda/driver.c src/cuda/driver.h
libdriver_la_LIBADD = -ldl
endif
