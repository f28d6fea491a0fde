redoubt_part(clusterd PROGRAM redoubt-clusterd LIBRARIES redoubt_common)
