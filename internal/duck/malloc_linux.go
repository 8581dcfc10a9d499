//go:build !duckdb_use_lib && !duckdb_use_static_lib

package duck

// DuckDB's Linux library has jemalloc in it, but uses it only for large buffers. Planning
// a statement and fetching a Kafka message are mostly small allocations, which glibc
// serves more slowly. These definitions replace glibc's for the whole process.

/*
#include <stddef.h>

void *duckdb_je_malloc(size_t);
void *duckdb_je_calloc(size_t, size_t);
void *duckdb_je_realloc(void *, size_t);
void *duckdb_je_aligned_alloc(size_t, size_t);
void *duckdb_je_valloc(size_t);
int duckdb_je_posix_memalign(void **, size_t, size_t);
size_t duckdb_je_malloc_usable_size(void *);
void duckdb_je_free(void *);

void *malloc(size_t size) { return duckdb_je_malloc(size); }
void *calloc(size_t count, size_t size) { return duckdb_je_calloc(count, size); }
void *realloc(void *block, size_t size) { return duckdb_je_realloc(block, size); }
void *aligned_alloc(size_t alignment, size_t size) { return duckdb_je_aligned_alloc(alignment, size); }
void *memalign(size_t alignment, size_t size) { return duckdb_je_aligned_alloc(alignment, size); }
void *valloc(size_t size) { return duckdb_je_valloc(size); }
int posix_memalign(void **block, size_t alignment, size_t size) { return duckdb_je_posix_memalign(block, alignment, size); }
size_t malloc_usable_size(void *block) { return duckdb_je_malloc_usable_size(block); }
void free(void *block) { duckdb_je_free(block); }
*/
import "C"
