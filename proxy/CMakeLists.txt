redoubt_part(proxy PROGRAM redoubt-proxy LIBRARIES redoubt_common)
