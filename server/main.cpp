#include "server/node.h"

int main(int argc, char** argv) { return redoubt::server::run_node(argc, argv); }
