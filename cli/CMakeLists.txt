redoubt_part(cli PROGRAM redoubt LIBRARIES redoubt_common)
