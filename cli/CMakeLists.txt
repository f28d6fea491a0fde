redoubt_part(cli PROGRAM redoubt LIBRARIES redoubt_common CLI11::CLI11)
