// What the allocator knows. Data structures use malloc, new and blocks::allocate, and are counted here.
#pragma once

#include <cstddef>
#include <string>

namespace redoubt::server {

// Bytes in use, cheap enough to ask before every command. Threads that called count_this_thread() are counted as they
// go; what others do shows after the next recount_memory().
std::size_t used_memory();
void count_this_thread();  // The thread must last as long as the process.
void recount_memory();

std::size_t resident_memory();
std::size_t machine_memory();
std::size_t allocation_size(const void* allocation);  // Of a pointer from malloc or new; 0 for null.
void return_free_memory();
const char* allocator_name();
std::string allocator_report();

}  // namespace redoubt::server
