header Ethernet {
    bit<48> dst;
    bit<48> src;
}

header EtherType {
    bit<16> value;
}

header Vlan {
    bit<3> priority;
    bit<1> dei;
    bit<12> id;
    bit<16> next;
}

header Mpls {
    bit<20> label;
    bit<3> exp;
    bit<1> bottom;
    bit<8> ttl;
}

header Ipv4 {
    bit<4> version;
    bit<4> ihl;
    bit<6> dscp;
    bit<2> ecn;
    bit<16> len;
    bit<16> id;
    bit<1> reserved;
    bit<1> df;
    bit<1> mf;
    bit<13> frag_offset;
    bit<8> ttl;
    bit<8> proto;
    bit<16> checksum;
    bit<32> src;
    bit<32> dst;
}

header Ipv6 {
    bit<4> version;
    bit<8> tclass;
    bit<20> flow;
    bit<16> plen;
    bit<8> nxt;
    bit<8> hlim;
    bit<128> src;
    bit<128> dst;
}
{%- if parses_transport %}

header Word {
    bit<32> bits;
}

header Tcp {
    bit<16> srcport;
    bit<16> dstport;
    bit<32> seq;
    bit<32> ack;
    bit<4> offset;
    bit<12> flags;
    bit<16> window;
}

header Udp {
    bit<16> srcport;
    bit<16> dstport;
    bit<16> length;
}

header Icmp {
    bit<8> kind;
    bit<8> code;
}
{%- endif %}

struct headers_t {
    Ethernet ethernet;
    EtherType ether_type;
    Vlan vlan;
    Vlan vlan_2;
    Mpls mpls;
    Mpls mpls_2;
    Mpls mpls_3;
    Ipv4 ipv4;
    Ipv6 ipv6;
{%- if parses_transport %}
{%- for words in (1..11).rev() %}
    Word option_{{ words }};
{%- endfor %}
    Tcp tcp;
    Udp udp;
    Icmp icmp;
    Icmp icmpv6;
{%- endif %}
}
