{# A p4c that loses the parser's matches keeps only some states' first branches, and its assembler then
   misses the headers that no path extracts. So the first branches are those that lead to every header. -#}
parser IngressParser(
        packet_in packet,
        out headers_t hdr,
        out metadata_t meta,
        out ingress_intrinsic_metadata_t intrinsic) {
    state start {
{%- for slot in slots %}
        {{ slot.path }} = 0;
{%- endfor %}
        packet.extract(intrinsic);
        packet.advance(PORT_METADATA_SIZE);
        packet.extract(hdr.ethernet);
        // An 802.3 frame has a length here.
        transition select(packet.lookahead<bit<8>>()) {
            0x06 .. 0xff: ether_type;
            default: accept;
        }
    }

    state ether_type {
        packet.extract(hdr.ether_type);
        transition select(hdr.ether_type.value) {
            0x8100: vlan;
            0x88a8: vlan;
            0x9100: vlan;
            0x8847: mpls;
            0x0800: ipv4;
            0x86dd: ipv6;
            default: accept;
        }
    }

    state vlan {
        packet.extract(hdr.vlan);
        transition select(hdr.vlan.next) {
            0x8100: vlan_2;
            0x8847: mpls;
            0x0800: ipv4;
            0x86dd: ipv6;
            default: accept;
        }
    }

    state vlan_2 {
        packet.extract(hdr.vlan_2);
        transition select(hdr.vlan_2.next) {
            0x8847: mpls;
            0x0800: ipv4;
            0x86dd: ipv6;
            default: accept;
        }
    }
{%- for (label, next) in [("mpls", "mpls_2"), ("mpls_2", "mpls_3"), ("mpls_3", "accept")] %}

    state {{ label }} {
        packet.extract(hdr.{{ label }});
        transition select(hdr.{{ label }}.bottom) {
            1: labelled;
            default: {{ next }};
        }
    }
{%- endfor %}

    state labelled {
        transition select(packet.lookahead<bit<4>>()) {
            4: ipv4;
            6: ipv6;
            default: accept;
        }
    }

    state ipv4 {
        packet.extract(hdr.ipv4);
{%- if parses_transport %}
        transition select(hdr.ipv4.ihl) {
            5: after_ipv4;
{%- for words in 1..11 %}
            {{ words + 5 }}: option_{{ words }};
{%- endfor %}
            default: accept;
        }
{%- else %}
        transition accept;
{%- endif %}
    }

    state ipv6 {
        packet.extract(hdr.ipv6);
{%- if parses_transport %}
        transition select(hdr.ipv6.nxt) {
            6: tcp;
            17: udp;
            58: icmpv6;
            default: accept;
        }
{%- else %}
        transition accept;
{%- endif %}
    }
{%- if parses_transport %}
{% for words in (2..11).rev() %}
    state option_{{ words }} { packet.extract(hdr.option_{{ words }}); transition option_{{ words - 1 }}; }
{%- endfor %}
    state option_1 { packet.extract(hdr.option_1); transition after_ipv4; }

    // Later fragments have no ports.
    state after_ipv4 {
        transition select(hdr.ipv4.frag_offset, hdr.ipv4.proto) {
            (0, 1): icmp;
            (0, 6): tcp;
            (0, 17): udp;
            default: accept;
        }
    }
{% for header in ["tcp", "udp", "icmp", "icmpv6"] %}
    state {{ header }} { packet.extract(hdr.{{ header }}); transition accept; }
{%- endfor %}
{%- endif %}
}
